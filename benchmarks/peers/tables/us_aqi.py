"""The US index, for the peers. Each pollutant has its hours, its factor from µg/m³, and its value at each knot."""

KNOTS = [0, 50, 100, 150, 200, 300, 500]
POLLUTANTS = {
    "pm25": (24, 1, [0, 9.0, 35.4, 55.4, 125.4, 225.4, 325.4]),
    "pm10": (24, 1, [0, 54, 154, 254, 354, 424, 604]),
    "no2": (1, 1 / 1.88, [0, 53, 100, 360, 649, 1249, 2049]),
    "co": (8, 1 / 1145, [0, 4.4, 9.4, 12.4, 15.4, 30.4, 50.4]),
}
