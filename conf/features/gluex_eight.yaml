columns: [nHits, e9e25Sh, e1e9Sh, sumUSh, sumVSh, asymUVSh, speedSh, dtTrSh]
