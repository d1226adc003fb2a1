"""Finding and opening a dataset's files, each with its sample."""

import re
from collections import Counter
from collections.abc import Sequence

from recolab.data.dataset import Dataset, Sample
from recolab.data.production import table_source
from recolab.data.sample_files import SampleFile, task_of
from recolab.io.location import Location, expand
from recolab.io.opening import open_sources, with_rows
from recolab.io.source import Source
from recolab.runtime.errors import InputError
from recolab.runtime.files import digest
from recolab.runtime.progress import listed, note

NAME = re.compile(r"'[^']*'|([\w.]+)\b(?!\s*\()")  # in a formula: no text, and no function


def open_sample_files(dataset: Dataset, features: Sequence[str] = ()) -> list[SampleFile]:
    """Every file, opened before any is read, so that a bad one stops the run at once."""
    files = open_files(dataset, features)
    for _, source, _ in files:
        if dataset.target and task_of(dataset) == "classification":
            source.keep_padding(dataset.targets)
    weights = {str(s): sorted({weight for _, weight in s.weights}) for _, s, _ in files}
    own = [
        f"{listed(f'{w:g}' for w in found)} for {name}"
        for name, found in weights.items()
        if found != [1]
    ]
    if own:
        note(f"Tree weights, which multiply each row's: {listed(own, '; ')}")
    salts = _salts([(source, is_test) for _, source, is_test in files])
    return [
        SampleFile(dataset, sample, table_source(dataset, source), is_test, salt, source)
        for (sample, source, is_test), salt in zip(files, salts, strict=True)
    ]


def open_files(dataset: Dataset, features: Sequence[str] = ()) -> list[tuple[Sample, Source, bool]]:
    """Each table that has rows, with its sample and whether it is for testing."""
    texts = [*dataset.derived.values(), *dataset.cuts.values(), dataset.weight, *dataset.targets]
    texts += [
        *features,
        *(dataset.event_id or ()),
        *dataset.spectators,
        dataset.group,
        dataset.split_by,
    ]
    texts += [
        dataset.training_weight,
        *dataset.spectator_bins,
        *dataset.categories.values(),
        *(t for one in dataset.variations.values() for pair in (one or {}).items() for t in pair),
        *(text for s in dataset.samples for text in [s.weight, *s.cuts.values()]),
    ]
    spellings = {word for text in texts if text for word in [text, *NAME.findall(text)]}
    _check_samples(dataset)
    files = []
    for sample in dataset.samples or [Sample()]:
        training, test = _paths(dataset, sample)
        tree, friends = sample.tree or dataset.tree, sample.friends or dataset.friends
        sources = open_sources(
            [*training, *test], tree, friends, decimal=dataset.decimal, spellings=spellings
        )
        files += [(sample, source, n >= len(training)) for n, source in enumerate(sources)]
    filled = set(with_rows([source for _, source, _ in files]))
    if any(is_test for *_, is_test in files) and not any(t and s in filled for _, s, t in files):
        raise InputError("The test files have no rows.")
    return [file for file in files if file[1] in filled]


def _salts(files: list[tuple[Source, bool]]) -> list[int]:
    """Tells files apart by length, and those of one length by the order of their names.

    No value enters, so no change to a column moves a row.
    """
    salts, taken = [0] * len(files), Counter[tuple[int, bool]]()
    names = [(source.path.name, source.tree or "", str(source.path)) for source, _ in files]
    for index in sorted(range(len(files)), key=names.__getitem__):
        kind = files[index][0].n_rows, files[index][1]
        salts[index] = int(digest(*kind, taken[kind]), 16)
        taken[kind] += 1
    return salts


def _check_samples(dataset: Dataset) -> None:
    if dataset.path and dataset.samples and all(sample.path for sample in dataset.samples):
        raise InputError("dataset.path is given, but every one of dataset.samples has its own.")
    tested = [s.test_path or (not s.path and dataset.test_path) for s in dataset.samples]
    if dataset.samples and (dataset.test_path or any(tested)) and not all(tested):
        raise InputError("Give every one of dataset.samples a test_path, or none of them.")


def _paths(dataset: Dataset, sample: Sample) -> tuple[Sequence[Location], Sequence[Location]]:
    if sample.path:
        return expand(sample.path), expand(sample.test_path)
    test = expand(sample.test_path or dataset.test_path)
    if dataset.path:
        return expand(dataset.path), test
    training, default_test = dataset.default_paths()
    return training, test or default_test
