"""Model back ends and the reply parser."""
