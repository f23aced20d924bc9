"""The model that users hold: fitting it, backtesting it, forecasting with it and storing it."""
