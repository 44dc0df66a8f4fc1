"""The picture at one k. Each part is made at its first use, and lasts as long as this does."""

from dataclasses import dataclass

from imgpca import metrics
from imgpca.codec.decoder import decode_picture
from imgpca.codec.encoder import encode_top_k
from imgpca.image.limits import Limits
from imgpca.image.picture import Picture
from imgpca.reconstruction import Decomposition, rebuild_picture


@dataclass(eq=False)
class Rebuilt:
    k: int
    original: Picture
    fit: Decomposition
    peak: float
    counted: metrics.Valid
    magnitude: float
    """The root mean square of the original's samples."""
    # Before Python 3.12, `cached_property` would make the threads for different ks take turns.
    _picture: Picture | None = None
    _errors: metrics.Metrics | None = None
    _file: bytes | None = None

    @property
    def picture(self) -> Picture:
        self._picture = self._picture or rebuild_picture(self.fit, self.k)
        return self._picture

    @property
    def errors(self) -> metrics.Metrics:
        """All the metrics but SSIM, which takes far longer."""
        self._errors = self._errors or self.errors_of(self.picture)
        return self._errors

    @property
    def file(self) -> bytes:
        """Its `.pca` file, in which the factors are rounded."""
        self._file = self._file or encode_top_k(self.original, self.fit, self.k)
        return self._file

    def errors_of(self, picture: Picture) -> metrics.Metrics:
        pair = (self.original.samples, picture.samples)
        return metrics.measure(*pair, self.peak, self.counted, with_ssim=False)

    def ssim(self) -> float | None:
        return metrics.ssim(self.original.samples, self.picture.samples, self.peak, self.counted)

    def file_psnr(self) -> float:
        return self.errors_of(decode_picture(self.file, Limits(self.original.samples.size))).psnr
