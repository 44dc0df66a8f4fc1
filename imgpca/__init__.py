"""Image compression by principal component analysis. Only the names in `__all__` are public."""

from imgpca.errors import (
    DamagedFileError,
    ImgpcaError,
    ImgpcaWarning,
    LimitError,
    OutputError,
    OutputExistsError,
    SampleError,
    TargetError,
    UnreadableFileError,
    UnsupportedFileError,
)
from imgpca.figures import gallery, grid
from imgpca.figures.lessons.calls import (
    animate,
    explain,
    plot_components,
    plot_scores,
    plot_variance,
)
from imgpca.files.analysis import compare, decompose
from imgpca.files.batch import compress_many
from imgpca.files.compressing import Report, compress, encode
from imgpca.files.describe import Info, info
from imgpca.files.restoring import decode, decompress
from imgpca.files.sources import read
from imgpca.files.tasks import FileResult
from imgpca.metrics import Metrics
from imgpca.pca import PCA, fit_pca
from imgpca.plugins.pillow import register_pillow
from imgpca.reconstruction import Decomposition
from imgpca.support.version import __version__ as __version__

__all__ = [
    "PCA",
    "DamagedFileError",
    "Decomposition",
    "FileResult",
    "ImgpcaError",
    "ImgpcaWarning",
    "Info",
    "LimitError",
    "Metrics",
    "OutputError",
    "OutputExistsError",
    "Report",
    "SampleError",
    "TargetError",
    "UnreadableFileError",
    "UnsupportedFileError",
    "animate",
    "compare",
    "compress",
    "compress_many",
    "decode",
    "decompose",
    "decompress",
    "encode",
    "explain",
    "fit_pca",
    "gallery",
    "grid",
    "info",
    "plot_components",
    "plot_scores",
    "plot_variance",
    "read",
    "register_pillow",
]
