"""Key handling for a quantizer that has no settings."""

from casefile import Section


def accept_any_rules(section: Section) -> None:
    """Accepts any tie, overflow and scale rule, so that mxref can identify the library's."""
    section.require("round", "rne", "rna", "rnz")
    section.unread_keys -= {"overflow", "scale", "threshold"}
