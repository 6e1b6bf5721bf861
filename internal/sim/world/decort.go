package world

func (w *World) startDECORT(Options) {}
