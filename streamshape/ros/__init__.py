"""The ROS 2 node. Only `node`, `parameters` and `messages` import ROS."""
