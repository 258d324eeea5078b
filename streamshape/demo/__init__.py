"""The generated scene of `streamshape demo`."""
