from streamshape.model.types import Model


def check_model(model: Model) -> None:
    pass
