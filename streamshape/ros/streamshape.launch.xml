<launch>
  <arg name="model" description="a .shape file, or a shipped model's name"/>
  <arg name="image" default="image" description="the Image or CompressedImage topic"/>
  <arg name="part_size" default="0.0" description="metres along the longer side of a flat part's box"/>
  <arg name="mm_per_pixel" default="0.0" description="millimetres to a pixel, for measurements and flaws"/>
  <arg name="threshold" default="0.5" description="least score reported"/>
  <arg name="line" default="" description="NAME=X0,Y0,X1,Y1: count what crosses it"/>
  <arg name="zone" default="" description="NAME=X,Y,X,Y,X,Y...: count what enters and leaves it"/>
  <arg name="name" default="streamshape" description="the node's name, which its topics and frames begin with"/>

  <node exec="streamshape" args="ros" name="$(var name)" output="screen">
    <param name="model" value="$(var model)"/>
    <param name="part_size" value="$(var part_size)"/>
    <param name="mm_per_pixel" value="$(var mm_per_pixel)"/>
    <param name="threshold" value="$(var threshold)"/>
    <param name="line" value="'$(var line)'"/>
    <param name="zone" value="'$(var zone)'"/>
    <remap from="image" to="$(var image)"/>
  </node>
</launch>
