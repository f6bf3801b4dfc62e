"""A seeded source-filter synthesiser of corpora with SweDia's shape.

It borrows the thesis's words and region names. The accents are drawn at random, so nothing
measured on it says anything about Swedish.
"""

from farm.corpus.synthetic.design import SIZES, Design
from farm.corpus.synthetic.lexicon import WORDS
from farm.corpus.synthetic.population import planted
from farm.corpus.synthetic.writing import demo_manifest, write_corpus

__all__ = ["SIZES", "WORDS", "Design", "demo_manifest", "planted", "write_corpus"]
