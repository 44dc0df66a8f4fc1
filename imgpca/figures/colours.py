"""The colours that figures and pages share."""

# They differ for most colour-blind readers, and stand out on white and on black.
COLOURS = ("#2f7fe0", "#e0761b", "#17a27b", "#c85fa8", "#8a8f98", "#b59a00", "#d64545", "#35aecb")
ERROR_COLOURS = "magma"
