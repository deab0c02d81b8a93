"""The text of every code. No logic compares it, so it can be reworded freely."""

from engine.codes import FlagCode, InputProblem, ReasonCode

SIDE_NAMES = {"OD": "right", "OS": "left"}
SCOPE_PREFIXES = {
    "OD": "Right eye: ",
    "OS": "Left eye: ",
    "both": "Both photographs: ",
    "unknown": "",
}
EYE_SOURCE_PHRASES = {
    "user": "was given as",
    "header": "has a header that says",
    "name": "is named as",
}
LOCALISER_NOTE = "This is a localiser: a grey picture of the fundus, which no model reads."
WITHHELD_NOTE = (
    "A file says that an identity is burned into its pixels, so they are not stored or exported "
    "until you confirm that the analysed region shows none."
)

EXPORT_ADVICE = "Export the B-scans as uncompressed DICOM (OPT), or as PNG or TIFF."
INPUT_PROBLEM_TEXTS = {
    InputProblem.METADATA: "it is a text, index or system file, and holds no picture.",
    InputProblem.EARLIER_RESULT: "it is part of an earlier result.",
    InputProblem.DUPLICATE: "it is a copy of something that was analysed.",
    InputProblem.THUMBNAIL: "it is a thumbnail of another page.",
    InputProblem.BLANK: "the picture is blank.",
    InputProblem.LOCALISER: "it is a scan's localiser, which no model reads.",
    InputProblem.UNMATCHED_LOCALISER: (
        "it is a grey picture of the fundus, which no model reads, and no scan is of the same eye."
    ),
    InputProblem.MISSING: "there is no such file.",
    InputProblem.PERMISSION_DENIED: "permission to read it was denied.",
    InputProblem.LINK_TO_PARENT: (
        "it links to a folder above this one, which may hold other patients."
    ),
    InputProblem.EMPTY: "the file is empty.",
    InputProblem.DAMAGED: "the file is truncated or damaged. Export it again.",
    InputProblem.UNKNOWN_FORMAT: (
        "not a PNG, JPEG, TIFF, BMP, DICOM or Heidelberg file, or a damaged one."
    ),
    InputProblem.UNSUPPORTED_FORMAT: (
        "{format_name} cannot be read. Export the scan as DICOM, or as PNG or TIFF pictures."
    ),
    InputProblem.UNSUPPORTED_COMPRESSION: (
        f"this DICOM file's compression cannot be read. {EXPORT_ADVICE}"
    ),
    InputProblem.SCRAMBLED: (
        f"Zeiss scrambles the JPEG 2000 in this kind of export. {EXPORT_ADVICE}"
    ),
    InputProblem.NO_PIXEL_DATA: (
        f"this DICOM file holds a report or raw data, and no picture. {EXPORT_ADVICE}"
    ),
    InputProblem.OTHER_MODALITY: (
        "this DICOM file is neither an OCT scan (OPT) nor a photograph (OP)."
    ),
    InputProblem.OFFICE_DOCUMENT: (
        "it is an office document, whose pictures may be of any patient. Save them as files."
    ),
    InputProblem.UNREADABLE_ARCHIVE: (
        "the zip has a password, uses an unknown compression or is inside another. Unpack it first."
    ),
    InputProblem.ANIMATION: "the file is an animation. Save it as a TIFF, or as a picture a slice.",
    InputProblem.OVER_LIMIT: "{description}",
    InputProblem.TOO_SMALL: "{width} x {height} pixels is too small; each side needs {minimum}.",
    InputProblem.INVALID_REGION: (
        "the region must lie inside the picture's {width} x {height} pixels."
    ),
    InputProblem.DEVICE_REPORT: (
        "this is a device's printed report, whose scans may be circles around the disc. "
        "Export the B-scan itself, or give the region of a macular one with --region."
    ),
    InputProblem.NOT_A_BSCAN: (
        "this does not look like a retinal B-scan: no retinal layers were found in it. "
        "A fundus photograph must be in colour."
    ),
    InputProblem.NOT_A_PHOTOGRAPH: (
        "this does not look like a fundus photograph, and a B-scan is grey. "
        "If it is a false-colour scan, export it in grey."
    ),
    InputProblem.UNRECOGNISED_PANEL: "it was recognised as neither a B-scan nor a photograph.",
    InputProblem.OUTSIDE_REGION: "it is a B-scan outside the region that you gave.",
    InputProblem.MISSING_SLICES: "{missing} of the series' {total} slices are not in the file.",
    InputProblem.UNSEGMENTED_SLICE: "no retinal layers were found in it.",
}


FLAG_TEXTS = {
    FlagCode.LOW_SIGNAL: "Low signal: the retina barely stands out from the background.",
    FlagCode.NO_LAYERS: "No retinal layers were found in this slice, so it counts for nothing.",
    FlagCode.CLIPPED: "The retina is clipped by the top or bottom of the frame.",
    FlagCode.UNCERTAIN_LAYERS: (
        "Layers are uncertain over {fraction:.0%} of the {extent} (as at the disc, a hole or a "
        "disrupted retina)."
    ),
    FlagCode.UNUSED_SLICES: "No retinal layers were found in {count} of the {total} slices.",
    FlagCode.CIRCLE_SCAN: (
        "This is a circle scan around the disc. It gets layers, and no macular diagnosis."
    ),
    FlagCode.RADIAL_SCAN: (
        "These slices are radial, or all cross the fovea, so there is no en-face view."
    ),
    FlagCode.UNEVEN_SLICES: (
        "Slices are missing or unevenly spaced, so there is no ETDRS grid or fluid volume."
    ),
    FlagCode.ON_DISC: "This scan is of the optic disc. It gets layers, and no macular diagnosis.",
    FlagCode.INVERTED: "The picture was dark on light, and is read and shown inverted.",
    FlagCode.HAZY: "The photograph shows too little of the retina to grade.",
    FlagCode.DARK: "The photograph is too dark to grade.",
    FlagCode.BLURRED: "The photograph is too blurred to grade.",
    FlagCode.MACULA_HIDDEN: "The macula is hidden, or outside the field.",
    FlagCode.WIDE_FIELD: (
        "The field is far wider than the 45° that the model learned its findings from."
    ),
    FlagCode.EYE_UNCLEAR: "The anatomy does not show which eye this is. Please say which.",
    FlagCode.EYE_CONTRADICTED: (
        "It {labelled} eye, but the anatomy suggests otherwise. Please say which eye it is."
    ),
    FlagCode.EYES_SWAPPED: (
        "It {labelled} eye, but the anatomy of the two photographs suggests that they are "
        "swapped. Please say which eye it is."
    ),
    FlagCode.EYES_SAME_SIDE: (
        "Both photographs have the anatomy of a {anatomy} eye. Please say which eye each is, and "
        "check whether one was flipped."
    ),
    FlagCode.EYE_OVERRIDDEN: (
        "It {labelled} eye, but the anatomy is that of a {anatomy} eye. Check the eye, and "
        "whether the picture was flipped."
    ),
    FlagCode.SINGLE_PHOTO: "There is only one photograph.",
    FlagCode.DUPLICATE_PHOTO: "The same photograph was given twice.",
    FlagCode.SURPLUS_PHOTOS: (
        "Only one photograph of each eye is compared: the one with the fewest flags."
    ),
    FlagCode.ONE_SIDED_PHOTOS: "The photographs are all of the {side} eye.",
    FlagCode.EYE_IN_QUESTION: "A photograph's eye is in question.",
    FlagCode.NO_PAIR: "Findings need a photograph of each eye.",
    FlagCode.STORED: "{text}",
}

REASON_TEXTS = {
    ReasonCode.MNV: "macular neovascularisation",
    ReasonCode.SUSPECTED_MNV: "suspected macular neovascularisation",
    ReasonCode.POSSIBLE_MNV: "neovascularisation is too likely to set aside",
    ReasonCode.AMD_WITH_FLUID: (
        "age-related macular degeneration with fluid, which suggests neovascularisation"
    ),
    ReasonCode.PROLIFERATIVE: "proliferative diabetic retinopathy",
    ReasonCode.BRIDGED_PROLIFERATIVE: (
        "the B-scan suggests proliferative retinopathy (experimental)"
    ),
    ReasonCode.DME: "diabetic macular oedema",
    ReasonCode.SEVERE: "severe non-proliferative diabetic retinopathy",
    ReasonCode.MACULAR_HOLE: "a full-thickness macular hole, for a vitreoretinal surgeon",
    ReasonCode.CSR: "central serous chorioretinopathy",
    ReasonCode.OTHER: "vascular occlusion or vitreomacular disease",
    ReasonCode.DRUSEN_WITH_FLUID: "fluid was segmented, which drusen alone do not explain",
    ReasonCode.DRUSEN: "age-related macular degeneration with drusen",
    ReasonCode.INDETERMINATE_AMD: (
        "age-related macular degeneration of indeterminate stage, with no fluid segmented"
    ),
    ReasonCode.AMD: "age-related macular degeneration, not staged",
    ReasonCode.ERM: "an epiretinal membrane",
    ReasonCode.MODERATE: "moderate non-proliferative diabetic retinopathy",
    ReasonCode.MILD: "mild non-proliferative diabetic retinopathy",
    ReasonCode.PAIR_DIABETES: "diabetic retinopathy",
    ReasonCode.PAIR_GLAUCOMA: "suspected glaucoma",
    ReasonCode.PAIR_CATARACT: "cataract",
    ReasonCode.PAIR_AMD: "age-related macular degeneration",
    ReasonCode.PAIR_HYPERTENSION: "hypertensive retinopathy",
    ReasonCode.PAIR_MYOPIA: "pathological myopia",
    ReasonCode.PAIR_OTHER: "another abnormality",
    ReasonCode.DR: (
        "diabetic retinopathy on OCT needs a gradable photograph of this eye to stage it"
    ),
    ReasonCode.NOT_ANALYSED: "something that may show a retina was not analysed",
    ReasonCode.EYE_IN_QUESTION: "which eye a photograph shows is in question",
    ReasonCode.SEVERAL_PANELS: "one picture holds several scans, so check each region and eye",
    ReasonCode.DEFERRED: "retinopathy could not be staged from the B-scan",
    ReasonCode.DISAGREEMENT: "the models disagree",
    ReasonCode.UNEXPLAINED_FLUID: "fluid was segmented, and no finding explains it",
    ReasonCode.ISOLATED: "a finding is strong on too few of a volume's slices to count",
    ReasonCode.CIRCLE: "a scan of the disc shows no macula, so nothing was assessed",
    ReasonCode.LOCALISER: "no model reads a localiser, so nothing was assessed",
    ReasonCode.BORDERLINE: "a probability lies near its threshold",
    ReasonCode.UNLIKE_NORMAL: "the B-scan does not look normal, though no finding is named",
    ReasonCode.POOR_SCAN: "a B-scan is faint or clipped",
    ReasonCode.NO_RETINA: "a photograph shows too little of the retina to assess it",
    ReasonCode.POOR_PHOTO: "a photograph is flagged, and may be ungradable",
    ReasonCode.NOTHING: "none of the findings assessed was found",
    ReasonCode.UNPAIRED: "without a pair, a photograph is assessed for diabetic retinopathy alone",
    ReasonCode.UNLISTED_FINDING: "{finding}",
}
