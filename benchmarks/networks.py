"""Our training loop against Keras `fit`, on dutch-words with all ten words pooled.

Both sides train on 896 words in batches of 32 with equal class priors, and score the 160 words of
16 other speakers. Each timed run starts from cepstra or spectra, and ends with probabilities.

- MLP: layers 64-32 and 512-256, each for 4, 20 and 40 epochs: the thesis's 100, 500 and 1000 in
  proportion. Keras trains a new model for each setting. It is also timed without its set-up,
  which weighs more here than in the longer runs, and that stricter ratio is held to the target.
- CNN: the thesis's winner for 4 epochs, without early stopping, for three seeds. Keras pads every
  word to 2 s. The ratio is again of training alone. "The same accuracy" is a mean no more than
  3 points below Keras's.
"""

import time
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from benchmarks.harness import Result, corpus_manifest
from farm.corpus.audio import read_utterances
from farm.corpus.load import load_corpus
from farm.features.spectral import Mfcc, Mfsc
from farm.models.cnn import Cnn
from farm.models.examples import Examples, TrainingSet
from farm.models.mlp import Mlp
from farm.models.network import Network
from farm.models.network_inputs import MOST_ROWS, learn_scaling, scaled
from farm.models.network_training import balanced_targets

TRAINING_WORDS, TEST_SPEAKERS = 896, 16
MLP_GRID = {"layers": ("64-32", "512-256"), "epochs": (4, 20, 40)}
CNN_EPOCHS, CNN_SEEDS = 4, 3


class Contest:
    def __init__(self) -> None:
        corpus = load_corpus(corpus_manifest("dutch-words"))
        clips = read_utterances(corpus.utterances)
        dialects = corpus.utterances["dialect"].map(corpus.dialects.index).to_numpy(int)
        speakers = corpus.utterances["speaker"].factorize()[0]
        place = np.random.default_rng(0).permutation(speakers.max() + 1)[speakers]
        test = np.flatnonzero(place < TEST_SPEAKERS)
        train = np.flatnonzero(place >= TEST_SPEAKERS)[:TRAINING_WORDS]

        def features(rows: np.ndarray) -> dict:
            return {e: e.extract_many([clips[row] for row in rows]) for e in (Mfcc(), Mfsc())}

        self.test, self.truth = Examples(features=features(test)), dialects[test]
        self.train = TrainingSet(
            features=features(train),
            dialects=dialects[train],
            speakers=speakers[train],
            groups=speakers[train],
            genders=np.full(len(train), ""),
            dialect_names=corpus.dialects,
        )

    def accuracy(self, scores: np.ndarray) -> float:
        return float(np.mean(scores.argmax(axis=1) == self.truth))

    def ours(self, models: list) -> tuple[float, float]:
        """CPU seconds, and mean accuracy."""
        train, test = replace(self.train), replace(self.test)  # nothing is remembered
        start = time.process_time()
        accuracies = [self.accuracy(replace(model).fit(train).score(test)) for model in models]
        return time.process_time() - start, float(np.mean(accuracies))

    def keras(self, model: Network) -> tuple[float, float, float]:
        """CPU seconds in all, seconds at the pace of the epochs after the first, and accuracy."""
        import keras  # after farm's own start of TensorFlow, which sets its threads

        from benchmarks.keras_networks import keras_twin

        start, ends, labels = time.process_time(), [], self.train.labels
        keras.utils.set_random_seed(model.seed)
        features = model.features(self.train)
        scaling = learn_scaling(features) | {"image_rows": np.array([MOST_ROWS])}
        train, test = scaled(features, scaling), scaled(model.features(self.test), scaling)
        classes = len(self.train.present)
        twin = keras_twin(model, train.images.shape[1:], train.vectors.shape[1], classes)
        clock = keras.callbacks.LambdaCallback(
            on_epoch_end=lambda *_: ends.append(time.process_time())
        )
        twin.fit(
            [x for x in train if x.size],
            labels,
            sample_weight=balanced_targets(labels, classes).sum(axis=1),
            epochs=model.epochs,
            callbacks=[clock],
            verbose=0,
        )
        accuracy = self.accuracy(twin.predict([x for x in test if x.size], verbose=0))
        return time.process_time() - start, model.epochs * np.diff(ends).mean(), accuracy

    def compare(self, work: str, models: list, ratio: float, *, margin: float = 1) -> Result:
        self.ours([replace(models[0], epochs=1)])  # a worker traces once, for all its fits
        seconds, accuracy = self.ours(models)
        in_all, training, accuracies = np.transpose([self.keras(model) for model in models])
        measured = (
            f"{training.sum() / seconds:.1f}× Keras's epochs alone, {in_all.sum() / seconds:.1f}× "
            f"with its set-up ({seconds:.1f} s against {training.sum():.1f} and "
            f"{in_all.sum():.1f}); accuracy {accuracy:.1%} against {accuracies.mean():.1%}"
        )
        met = training.sum() / seconds >= ratio and accuracy >= accuracies.mean() - margin
        target = f"{ratio}× Keras `fit`" + (", at the same accuracy" if margin < 1 else "")
        return Result(work, measured, target, bool(met))


def measure() -> Iterator[Result]:
    contest = Contest()
    yield contest.compare("MLP calibration, 6 settings", Mlp.grid(MLP_GRID), 3)
    cnns = [Cnn(epochs=CNN_EPOCHS, patience=0, seed=seed) for seed in range(CNN_SEEDS)]
    yield contest.compare("CNN training, against 2 s padding", cnns, 2.5, margin=0.03)
