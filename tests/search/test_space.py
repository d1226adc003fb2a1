import pytest
from toys import REGRESSION

from recolab.config.composer import Composer
from recolab.config.schema import Parameter
from recolab.search.space import Space
from recolab.tracking.provenance import config_yaml


@pytest.mark.parametrize(
    ("model", "key", "kind"),
    [
        ("bdt", "model.l2", float),
        ("bdt", "target.weight_power", float),
        ("bdt", "model.max_depth", int),
        ("bdt", "seed", int),
        ("svm", "model.options.C", float),
        ("knn", "model.options.n_neighbors", int),
    ],
)
def test_a_range_has_its_keys_type(model, key, kind):
    config = Composer().config([*REGRESSION, f"model={model}"])
    space = Space(config, {key: Parameter(low=1, high=4)}, {}).with_real_ranges()
    assert type(space.axes[key].low) is type(space.axes[key].high) is kind


@pytest.mark.parametrize(
    ("experiment", "override"),
    [("gluex", "dataset.labels=kinematic_fit"), ("juno", "dataset.fiducial_radius=15")],
)
def test_a_saved_config_follows_an_override_as_its_recipe_does(tmp_path, experiment, override):
    config = Composer().config([f"experiment={experiment}"])
    (tmp_path / "experiment").mkdir()
    (tmp_path / "experiment/saved.yaml").write_text(config_yaml(config))
    found = Composer([tmp_path]).config(["experiment=saved", override]).dataset
    assert (
        found == Composer().config([f"experiment={experiment}", override]).dataset != config.dataset
    )
