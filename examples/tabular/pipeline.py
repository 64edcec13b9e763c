"""A scikit-learn pipeline on mixed columns. The fitted pipeline is an opaque value."""

import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import assay


@assay.algorithm
def fit(x: assay.Many[assay.Record], y: assay.Many[str], *, c: float = 1.0) -> Pipeline:
    columns = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), ["age", "pressure"]),
        (OneHotEncoder(handle_unknown="ignore"), ["site", "smoker"]),
    )
    return make_pipeline(columns, LogisticRegression(C=c)).fit(x.to_pandas(), list(y))


@assay.algorithm
def predict(x: assay.Batch[assay.Record], model: Pipeline) -> assay.Batch[str]:
    return model.predict(pd.DataFrame(x))
