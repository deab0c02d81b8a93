"""The layers and lesions of a B-scan, and their values in a mask."""

BANDS = ("vitreous", "rnfl", "gcl_ipl", "inl", "opl", "onl", "ez", "os_rpe", "below_rpe")
LAYERS = (*BANDS, "fluid")
VITREOUS, RNFL, GCL_IPL, INL, OPL, ONL, EZ, OS_RPE, BELOW_RPE, FLUID = range(len(LAYERS))

# Intraretinal fluid; subretinal fluid or material; pigment epithelial detachment or drusen.
LESIONS = ("irf", "srf", "ped")
NO_LESION, IRF, SRF, PED = range(len(LESIONS) + 1)
