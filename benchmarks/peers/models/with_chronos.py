"""Chronos-2, zero-shot, on all stations' PM2.5 jointly.

with_chronos.py TABLE OUT EVERY
"""

import sys

import pandas as pd
from chronos import Chronos2Pipeline

CONTEXT, SCORED = 512, (1, 3, 6, 12, 24)

table, output, every = sys.argv[1:]
rows = pd.read_parquet(table)
wide = rows.pivot(index="time", columns="station", values="pm25").asfreq("h")
origins = wide.index[wide.index >= rows.loc[rows["split"] == "test", "time"].min()][:: int(every)]
contexts = [wide.loc[:issued].tail(CONTEXT).to_numpy("float32").T for issued in origins]
pipeline = Chronos2Pipeline.from_pretrained("amazon/chronos-2", device_map="cpu")
quantiles, means = pipeline.predict_quantiles(contexts, max(SCORED), quantile_levels=[0.1, 0.9], batch_size=64)
pd.concat(
    pd.DataFrame(
        {"station": wide.columns, "issued": issued, "horizon": h, "forecast": mean[:, h - 1].numpy()}
        | {"q10": limits[:, h - 1, 0].numpy(), "q90": limits[:, h - 1, 1].numpy()}
    )
    for issued, limits, mean in zip(origins, quantiles, means, strict=True)
    for h in SCORED
).to_parquet(output, index=False)
