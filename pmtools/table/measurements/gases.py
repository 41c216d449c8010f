"""How much a gas weighs, so that `etl` and the indices turn parts per billion into µg/m³ alike."""

# Litres per mole at 25 °C and 1013.25 hPa, the reference of the US, Thailand, Taiwan and Colombia.
MOLAR_VOLUME = 24.45
# Grams per mole. NOx is counted as NO2.
MOLAR_MASS = {"o3": 48.00, "no": 30.01, "no2": 46.01, "nox": 46.01, "so2": 64.07, "co": 28.01}


def micrograms_per_ppb(gas: str) -> float:
    return MOLAR_MASS[gas] / MOLAR_VOLUME
