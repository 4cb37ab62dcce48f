"""What the processor is and can run."""

import platform
from pathlib import Path


def _info() -> dict[str, str]:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    return {key.strip(): value.strip() for key, _, value in (line.partition(":") for line in lines)}


def _has(flag: str) -> bool:
    return flag in _info().get("flags", "").split()


def describe() -> str:
    info = _info()
    if "model name" not in info:
        return platform.machine()
    features = " ".join(filter(_has, ("avx2", "avx512f", "avx512_vnni", "avx_vnni")))
    return f"{info['model name']} (family {info.get('cpu family')}, model {info.get('model')}) {features}"


def better_openblas_kernel(loaded: str) -> str | None:
    """An OpenBLAS older than the processor falls back to a narrower kernel. Names the one it should have taken."""
    if _has("avx512vl") and any(narrower in loaded for narrower in (" Zen", " Haswell")):
        return "SkylakeX"
    if not any(fallback in loaded for fallback in ("Barcelona", "Katmai", "Prescott")):
        return None
    return "SkylakeX" if _has("avx512vl") else "Haswell" if _has("avx2") else None


# What makes each peer, and the BLAS under it, behave as on a processor without AVX-512.
AVX2_ONLY = {
    "OPENBLAS_CORETYPE": "Haswell",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "FAISS_OPT_LEVEL": "avx2",
    "FAISS_SIMD_LEVEL": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "AOCL_DA_ARCH": "zen3",
    "AOCL_ENABLE_INSTRUCTIONS": "AVX2",
    "BLIS_ARCH_TYPE": "zen3",
}
