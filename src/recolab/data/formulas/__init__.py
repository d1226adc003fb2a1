"""Cuts, weights and derived columns, written as for ROOT's TTree::Draw."""
