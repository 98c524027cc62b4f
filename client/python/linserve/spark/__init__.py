"""Trains on a Spark DataFrame and predicts one, with no process holding all of its rows.

linserve.spark.train(frame, "churn", target="Churn", lambda_=1e-4, server="host:50051")
linserve.spark.predict(frame, "churn", server="host:50051")
"""

from linserve.spark._predict import predict
from linserve.spark._train import train

__all__ = ["predict", "train"]
