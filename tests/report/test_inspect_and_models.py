"""`inspect` and `models` give the same from Python as from the command line."""

import pytest
from commands import sh

from pmtools.errors import UsageError
from pmtools.forecasting.model_file.container import save
from pmtools.report.model_card import inspect
from pmtools.report.model_list import list_models
from pmtools.studies.training.command import train


def test_inspect_gives_the_card_or_one_of_its_tables(observations):
    trained = train("mlr", observations)
    save(trained, "m.model")
    assert sh("pmtools inspect m.model").stdout.decode() == inspect(trained)
    assert sh("pmtools inspect m.model --to json").stdout.decode() == inspect(trained, format="json")
    assert sh("pmtools inspect m.model --table ranges").stdout.decode() == inspect(trained, "ranges").write_csv()
    with pytest.raises(UsageError, match="no table 'nope'; it has: ranges, validation"):
        inspect(trained, "nope")
    with pytest.raises(UsageError, match="choose one --table"):
        inspect(trained, format="csv")


def test_models_lists_the_models_or_the_settings_of_one():
    assert sh("pmtools models").stdout.decode() == list_models().write_csv()
    assert "trees" in list_models("xgb")["setting"]
    assert list_models("persistence").columns == ["setting", "default", "meaning"]
    with pytest.raises(UsageError, match="did you mean 'nft-mep'"):
        list_models("nftmep")
