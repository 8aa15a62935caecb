"""The OpenFGA modelling language and its evaluator. Private to Sayso."""
