"""The contract, the registry, `segment` and the conformance check. No method is known here."""

from vidgraph.segmenters import contract, registry

contract.Names.find = registry.method_class
