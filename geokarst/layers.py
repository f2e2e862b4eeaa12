"""How each layer is to be treated: the small value that travels beside a survey's Dataset."""

CLASS_KINDS = ("ordinal", "nominal")
