"""ToAST's runtime library. The names here are public, for a proxy of your own: `docs/toast.md`."""

from carat_sim.toast.proxy import DeviceError, Proxy, Region

__all__ = ["DeviceError", "Proxy", "Region"]
