"""Propositional logic: sentences, knowledge bases, beliefs and plans."""
