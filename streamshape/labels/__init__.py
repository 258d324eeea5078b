"""Other tools' label formats: masks, LabelMe, COCO, YOLO and supervision."""
