# The ROS wheels have neither vision_msgs nor tf2_msgs, so ROS's own generators build the one that
# -DPACKAGE names. The .msg files list the fields that those packages have from Humble on.
cmake_minimum_required(VERSION 3.20)
project(${PACKAGE})

find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(geometry_msgs REQUIRED)

# The wheels' targets name the Python headers of the machine that they were built on.
get_directory_property(targets IMPORTED_TARGETS)
list(FILTER targets INCLUDE REGEX "__rosidl_generator_py$")
set_target_properties(${targets} PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "")

configure_file(package.xml.in package.xml @ONLY)
ament_package_xml(DIRECTORY ${CMAKE_BINARY_DIR})
file(GLOB messages RELATIVE ${CMAKE_SOURCE_DIR}/${PACKAGE} ${PACKAGE}/msg/*.msg)
list(TRANSFORM messages PREPEND ${CMAKE_SOURCE_DIR}/${PACKAGE}:)
rosidl_generate_interfaces(${PACKAGE} ${messages} DEPENDENCIES geometry_msgs std_msgs)
