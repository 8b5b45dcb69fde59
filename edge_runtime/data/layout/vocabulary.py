"""The words by which people and labelling tools name splits, photos and annotations."""

import re
from collections.abc import Collection
from functools import lru_cache

SPLITS = ("train", "val", "test")
SPLIT_WORDS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation"), "val"),
    **dict.fromkeys(("test", "testing", "holdout"), "test"),
}
# Where DATA or a split has one of these, the first is its only folder of photos.
MAIN_PHOTO_FOLDERS = ("images", "jpegimages", "photos")
PHOTO_FOLDERS = {*MAIN_PHOTO_FOLDERS, "image", "img", "imgs", "img_dir", "leftimg8bit"}
MASK_FOLDERS = {"masks", "mask", "labels", "annotations", "segmentationclass", "pixellabeldata"}

PHOTO_WORD = r"images?|imgs?|photos?|inputs?|originals?|orig|raw|rgb|leftimg8bit|jpegimages"
MASK_WORD = (
    r"masks?|labels?|seg|segmentations?|annotations?|ann|anno|gt|gtfine|ground[-_ ]?truths?"
    r"|segmentationclass|pixellabeldata"
)
PERSON_WORD = "patient|subject|participant|person|individual|volunteer"
FILLER_WORD = r"data|set|dataset|dir|folder|split|task|part|\d+"
JOINED_SPLIT = re.compile(
    rf"({'|'.join(SPLIT_WORDS)})({PHOTO_WORD}|{MASK_WORD}|annot|data|set|dataset|x|y)?"
)
NNUNET_FOLDER = re.compile(r"(?i)(?:images|labels)(tr|ts|va|val)")
NNUNET_SPLITS = {"tr": "train", "ts": "test", "va": "val", "val": "val"}


def words(name: str) -> list[str]:
    """Return the words and numbers in `name`, in lower case. A capital starts a new word."""
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


@lru_cache(maxsize=4096)
def split_named(name: str) -> str | None:
    """Return the split that `name` plainly is, as train, Testing, val2017 and test_set are."""
    return SPLIT_WORDS.get(re.sub(r"(2014|2017|[-_ ]?set)$", "", name.strip().lower()))


@lru_cache(maxsize=4096)
def split_mentioned(name: str) -> str | None:
    """Return the split that is a word of `name`, unless it mentions none or several."""
    if nnunet := NNUNET_FOLDER.fullmatch(name):
        return NNUNET_SPLITS[nnunet[1].lower()]
    found = {SPLIT_WORDS[match[1]] for match in map(JOINED_SPLIT.fullmatch, words(name)) if match}
    return found.pop() if len(found) == 1 else None


def is_structure(name: str) -> bool:
    """Return whether a folder's name says only that it holds photos or a split."""
    return name.lower() in PHOTO_FOLDERS or bool(split_named(name))


def some(names: Collection[str]) -> str:
    """Return the first few of `names`, for a message."""
    return ", ".join(sorted(names)[:5]) + (", ..." if len(names) > 5 else "")


def has_word(pattern: str, name: str) -> bool:
    """Return whether `pattern` matches whole words of `name`."""
    texts = " ".join(words(name)), name.casefold()
    return any(re.search(rf"(?<![^\W\d_])({pattern})(?![^\W\d_])", text) for text in texts)


def own_words(name: str) -> str:
    """Return what is left of a folder's name without the words for its role and its split."""
    role = rf"(?<![^\W\d_])({PHOTO_WORD}|{MASK_WORD}|dir|{'|'.join(SPLIT_WORDS)})(?![^\W\d_])"
    return " ".join(re.sub(role, " ", " ".join(words(re.sub(role, " ", name, flags=re.I)))).split())
