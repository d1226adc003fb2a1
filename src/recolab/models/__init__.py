"""Trainers, the fitted forms they return, and the bundle that holds one."""
