"""Group stations into regions by their daily series, and name the regions by pollution level."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from pmtools.errors import DataError
from pmtools.features.derive import series
from pmtools.features.names import extend
from pmtools.features.regions.assignment import Assignment
from pmtools.features.request import Request, resolve
from pmtools.features.training_rows import training_rows
from pmtools.progress import log
from pmtools.table.measurements.resampling import COVERAGE
from pmtools.table.source import Source
from pmtools.table.time.steps import DAY

LINKAGES = ("ward", "complete", "average", "single")
DEFAULT_LINKAGE = "ward"
DEFAULT_REGIONS = 3
MAX_AUTO_REGIONS = 10
# High, medium and low pollution regions, by the number of regions.
LEVEL_NAMES = {2: ["HPR", "LPR"], 3: ["HPR", "MPR", "LPR"]}
# Regions whose means agree to this many digits are tied, so that float noise cannot swap their names.
LEVEL_DIGITS = 10


@dataclass(frozen=True)
class Clustering:
    # The tree's leaves, in the order that `linkage` numbers them.
    stations: list[str]
    # (stations - 1, 4), as `scipy.cluster.hierarchy.linkage` gives it.
    linkage: np.ndarray
    assignment: Assignment


def cluster_stations(
    daily: pl.DataFrame, k: int | None = DEFAULT_REGIONS, method: str = DEFAULT_LINKAGE, coverage: float = COVERAGE
) -> Clustering:
    """Cluster the stations of `daily_means` by Euclidean distance. With `k` as None, choose the number of regions."""
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import pdist

    profiles = _daily_profiles(daily, coverage)
    # A tree needs two stations, and a silhouette three.
    needed = max(k, 2) if k else 3
    if len(profiles) < needed:
        raise DataError(
            f"-k {k or 'auto'} needs {needed} stations with values on {coverage:.0%} of the training days, and the "
            f"table has {len(profiles)}; give more stations, or lower -k or --coverage"
        )
    stations = list(profiles)
    distances = pdist(np.stack(list(profiles.values())))
    tree = linkage(distances, method)
    count = k or _count_by_silhouette(tree, distances)
    labels = fcluster(tree, count, "maxclust")
    if labels.max() < count:
        raise DataError(f"equal distances between stations leave no way to cut {count} regions; choose another -k")
    return Clustering(stations, tree, _name_by_level(daily, stations, labels))


def daily_means(source: Source, target: str | None = None) -> pl.DataFrame:
    """The target's mean on each training day, in the columns `station`, `day` and `value`."""
    step = source.step()
    # The horizon plays no part. Giving one keeps it from being read from the table.
    target = resolve(Request(target, horizon="1"), source.columns, step).target
    daily_column = extend(target, "daily") if step < DAY else target
    batches = []
    for table in source.by_station():
        training = training_rows(table)
        if training.frame.height:
            values = pl.Series(series(training, daily_column), nan_to_null=True)
            rows = training.frame.select("station", day=pl.col("time").dt.date(), value=values)
            batches.append(rows.drop_nulls().unique(["station", "day"], maintain_order=True))
    if all(batch.is_empty() for batch in batches):
        raise DataError(f"the train rows hold no day's mean of {target}; name another --target, or give more data")
    return pl.concat(batches)


def region_names(count: int) -> list[str]:
    """From the most polluted down."""
    if count in LEVEL_NAMES:
        return LEVEL_NAMES[count]
    # Padded with zeros, so that they sort in this order.
    width = len(str(count))
    return [f"PR{rank:0{width}}" for rank in range(1, count + 1)]


def _daily_profiles(daily: pl.DataFrame, coverage: float) -> dict[str, np.ndarray]:
    """For each station that covers enough of the days, a value on every day, with gaps interpolated."""
    all_days = daily["day"].unique().sort().to_physical().to_numpy()
    profiles = {}
    for (station,), rows in daily.group_by("station", maintain_order=True):
        if rows.height >= coverage * len(all_days):
            profiles[station] = np.interp(all_days, rows["day"].to_physical().to_numpy(), rows["value"].to_numpy())
    return profiles


def _count_by_silhouette(tree: np.ndarray, distances: np.ndarray) -> int:
    """The number of regions with the highest mean silhouette, or 1 if the tree cannot be cut."""
    from scipy.cluster.hierarchy import fcluster
    from scipy.spatial.distance import squareform
    from sklearn.metrics import silhouette_score

    distance_matrix = squareform(distances)
    # A silhouette needs fewer regions than stations.
    most = min(len(distance_matrix) - 1, MAX_AUTO_REGIONS)
    silhouettes = {}
    for count in range(2, most + 1):
        labels = fcluster(tree, count, "maxclust")
        # Equal distances can leave fewer regions than were asked for.
        if labels.max() == count:
            silhouettes[count] = silhouette_score(distance_matrix, labels, metric="precomputed")
            log.info(f"{count} regions: silhouette {silhouettes[count]:.3f}")
    return max(silhouettes, key=lambda count: silhouettes[count], default=1)


def _name_by_level(daily: pl.DataFrame, stations: list[str], labels: np.ndarray) -> Assignment:
    """Turn each station's cluster number into a region's name, by the clusters' mean values."""
    labelled = daily.join(pl.DataFrame({"station": stations, "label": labels}), on="station")
    levels = labelled.group_by("label").agg(level=pl.col("value").mean().round_sig_figs(LEVEL_DIGITS))
    most_polluted_first = levels.sort("level", "label", descending=[True, False])["label"]
    names = dict(zip(most_polluted_first, region_names(levels.height), strict=True))
    return {station: names[label] for station, label in zip(stations, labels, strict=True)}
