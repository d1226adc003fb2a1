"""Figures. They are made without pyplot, so none is global."""
