"""Image compression by principal component analysis. Only the names in `__all__` are public."""

from imgpca.api.analysis import compare, decompose, decompose_bands
from imgpca.api.compressing import compress, encode
from imgpca.api.decompressing import decode, decompress
from imgpca.api.denoising import denoise
from imgpca.api.describe import Info, info
from imgpca.api.eigenimages import ImageBasis, decompose_images, load_pca
from imgpca.api.loading import read
from imgpca.api.report import Report
from imgpca.archiving.archive import archive_folder
from imgpca.archiving.restoring import restore_folder
from imgpca.archiving.verifying import verify
from imgpca.bands import BandDecomposition
from imgpca.batch.compression import compress_many
from imgpca.batch.pool import FileResult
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
from imgpca.figures.calls import error_table, grid, plot_error
from imgpca.figures.lessons.calls import (
    animate,
    explain,
    plot_bases,
    plot_components,
    plot_scores,
    plot_variance,
)
from imgpca.figures.study import Study, reconstruct
from imgpca.metrics import Metrics
from imgpca.pca import PCA, fit_pca, fit_pca_batches
from imgpca.plugins.pillow import register_pillow
from imgpca.reconstruction import Decomposition
from imgpca.support.version import __version__ as __version__
from imgpca.web.gallery import gallery
from imgpca.web.viewer import album

__all__ = [
    "PCA",
    "BandDecomposition",
    "DamagedFileError",
    "Decomposition",
    "FileResult",
    "ImageBasis",
    "ImgpcaError",
    "ImgpcaWarning",
    "Info",
    "LimitError",
    "Metrics",
    "OutputError",
    "OutputExistsError",
    "Report",
    "SampleError",
    "Study",
    "TargetError",
    "UnreadableFileError",
    "UnsupportedFileError",
    "album",
    "animate",
    "archive_folder",
    "compare",
    "compress",
    "compress_many",
    "decode",
    "decompose",
    "decompose_bands",
    "decompose_images",
    "decompress",
    "denoise",
    "encode",
    "error_table",
    "explain",
    "fit_pca",
    "fit_pca_batches",
    "gallery",
    "grid",
    "info",
    "load_pca",
    "plot_bases",
    "plot_components",
    "plot_error",
    "plot_scores",
    "plot_variance",
    "read",
    "reconstruct",
    "register_pillow",
    "restore_folder",
    "verify",
]
