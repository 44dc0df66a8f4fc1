"""What a picture carries beside its samples, and the byte structures that formats keep it in."""
