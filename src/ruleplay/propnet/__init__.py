"""From rules to a propositional network: grounding, the circuit and its passes."""
