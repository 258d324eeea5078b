"""Reading pictures, video and cameras as frames. There are no sockets of ours here."""
