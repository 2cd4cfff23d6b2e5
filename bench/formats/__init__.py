"""Gives every command damaged files of every format that it reads."""
