"""The public home of `EngineCustomers`. It is apart from `clv` itself, whose import loads no engine."""

from marketbayes.clv.data.engines.customers import EngineCustomers

__all__ = ["EngineCustomers"]
