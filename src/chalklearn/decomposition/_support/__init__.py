"""What the commands, `explain`, model files and Dask need of this family, loaded on demand."""
