"""Trained networks that play without torch: their files, and the compiled evaluator."""
