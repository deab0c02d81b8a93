"""Codes for input problems, quality flags and triage reasons. `messages` has their text."""

from enum import StrEnum, auto


class InputProblem(StrEnum):
    """The `code` of an entry in `not_analysed`."""

    METADATA = auto()
    EARLIER_RESULT = auto()
    DUPLICATE = auto()
    THUMBNAIL = auto()
    BLANK = auto()
    LOCALISER = auto()
    UNMATCHED_LOCALISER = auto()
    MISSING = auto()
    PERMISSION_DENIED = auto()
    LINK_TO_PARENT = auto()
    EMPTY = auto()
    DAMAGED = auto()
    UNKNOWN_FORMAT = auto()
    UNSUPPORTED_FORMAT = auto()
    UNSUPPORTED_COMPRESSION = auto()
    SCRAMBLED = auto()
    NO_PIXEL_DATA = auto()
    OTHER_MODALITY = auto()
    OFFICE_DOCUMENT = auto()
    UNREADABLE_ARCHIVE = auto()
    ANIMATION = auto()
    OVER_LIMIT = auto()
    TOO_SMALL = auto()
    INVALID_REGION = auto()
    DEVICE_REPORT = auto()
    NOT_A_BSCAN = auto()
    NOT_A_PHOTOGRAPH = auto()
    UNRECOGNISED_PANEL = auto()
    OUTSIDE_REGION = auto()
    MISSING_SLICES = auto()
    UNSEGMENTED_SLICE = auto()

    @property
    def may_show_retina(self) -> bool:
        """Whether leaving such an input out keeps the case from being routine."""
        return self not in _HARMLESS_PROBLEMS


_HARMLESS_PROBLEMS = {
    InputProblem.METADATA,
    InputProblem.EARLIER_RESULT,
    InputProblem.DUPLICATE,
    InputProblem.THUMBNAIL,
    InputProblem.BLANK,
    InputProblem.LOCALISER,
}


class FlagCode(StrEnum):
    """What limits the trust in one image's result, or in the pairing of photographs."""

    LOW_SIGNAL = auto()
    NO_LAYERS = auto()
    CLIPPED = auto()
    UNCERTAIN_LAYERS = auto()
    UNUSED_SLICES = auto()
    CIRCLE_SCAN = auto()
    RADIAL_SCAN = auto()
    UNEVEN_SLICES = auto()
    ON_DISC = auto()
    INVERTED = auto()
    HAZY = auto()
    DARK = auto()
    BLURRED = auto()
    MACULA_HIDDEN = auto()
    WIDE_FIELD = auto()
    EYE_UNCLEAR = auto()
    EYE_CONTRADICTED = auto()
    EYES_SWAPPED = auto()
    EYES_SAME_SIDE = auto()
    EYE_OVERRIDDEN = auto()
    SINGLE_PHOTO = auto()
    DUPLICATE_PHOTO = auto()
    SURPLUS_PHOTOS = auto()
    ONE_SIDED_PHOTOS = auto()
    EYE_IN_QUESTION = auto()
    NO_PAIR = auto()
    STORED = auto()  # read from a saved result, which holds only the text


class ReasonCode(StrEnum):
    """Why a case has its triage level. A finding's or stage's code is its name on the card."""

    MNV = auto()
    SUSPECTED_MNV = auto()
    POSSIBLE_MNV = auto()
    AMD_WITH_FLUID = auto()
    PROLIFERATIVE = auto()
    BRIDGED_PROLIFERATIVE = auto()
    DME = auto()
    SEVERE = auto()
    MACULAR_HOLE = auto()
    CSR = auto()
    OTHER = auto()
    DRUSEN_WITH_FLUID = auto()
    DRUSEN = auto()
    INDETERMINATE_AMD = auto()
    AMD = auto()
    ERM = auto()
    MODERATE = auto()
    MILD = auto()
    PAIR_DIABETES = auto()
    PAIR_GLAUCOMA = auto()
    PAIR_CATARACT = auto()
    PAIR_AMD = auto()
    PAIR_HYPERTENSION = auto()
    PAIR_MYOPIA = auto()
    PAIR_OTHER = auto()
    DR = auto()
    NOT_ANALYSED = auto()
    EYE_IN_QUESTION = auto()
    SEVERAL_PANELS = auto()
    DEFERRED = auto()
    DISAGREEMENT = auto()
    UNEXPLAINED_FLUID = auto()
    ISOLATED = auto()
    CIRCLE = auto()
    LOCALISER = auto()
    BORDERLINE = auto()
    UNLIKE_NORMAL = auto()
    POOR_SCAN = auto()
    NO_RETINA = auto()
    POOR_PHOTO = auto()
    NOTHING = auto()
    UNPAIRED = auto()
    UNLISTED_FINDING = auto()  # known only to a user's own weights
