"""Mesh files, as surfaces. trimesh reads each, once what it would misread is mended or refused."""
