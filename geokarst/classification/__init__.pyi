from .checking import check as check
from .classifier import Classifier as Classifier
from .finding import Findings as Findings
from .finding import apply_model as apply_model
from .finding import find_voids as find_voids
from .train_predict import predict as predict
from .train_predict import train as train
from .train_predict import write_maps as write_maps
