"""The response surface f, its prior, and the compiled moves that sample it.

Everything here sees rows of the form response ~ N(f, 1/precision). A likelihood supplies those.

    terms, linear, prior       the basis functions, the linear part, and the priors of both
    gram, regression           the sums over rows, and the weights' posterior given the terms
    proposals, library         which terms are tried: variants, the prior's, and the chains' finds
    selection, gibbs           which of them are kept, and the order of the moves
"""
