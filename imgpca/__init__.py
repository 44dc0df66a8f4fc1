"""Image compression by principal component analysis. Only the names in `__all__` are public."""

from imgpca.analysis import compare, decompose
from imgpca.batch import FileResult, compress_many
from imgpca.describe import Info, info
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
from imgpca.files import Report, compress, decode, decompress, encode
from imgpca.loading import read
from imgpca.metrics import Metrics
from imgpca.pca import PCA, fit_pca
from imgpca.pillow_plugin import register_pillow
from imgpca.reconstruction import Decomposition

__version__ = "1.0.0"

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
    "compare",
    "compress",
    "compress_many",
    "decode",
    "decompose",
    "decompress",
    "encode",
    "fit_pca",
    "gallery",
    "grid",
    "info",
    "read",
    "register_pillow",
]
