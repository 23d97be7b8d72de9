"""The liquor store as programs that stand alone. Copy this folder to make them yours."""
