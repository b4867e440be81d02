"""The public names that a ToAST proxy of your own needs: `docs/toast.md`."""

from carat_sim.schemes.toast.proxy import DeviceError, Proxy, Region

__all__ = ["DeviceError", "Proxy", "Region"]
