"""The contract, the registry, `segment` and the conformance check. No method is known here."""
