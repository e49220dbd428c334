"""What the controls that lead on through a list say, as expressions that Python and JavaScript both read."""

MORE_LABEL = (
    r"(?:load|show|view|see|display|browse)(?: \d+)? (?:more|all|next|older)(?: \d+)?"
    r"(?: (?:products|items|results|articles|posts|offers|deals))?|more(?: (?:products|items|results))?"
    r"|(?:mehr|weitere)(?: (?:produkte|artikel|ergebnisse))?(?: (?:laden|anzeigen|zeigen))?"
    r"|(?:voir|afficher|charger) plus(?: d\S* ?\S*)?|(?:ver|cargar|mostrar|carregar) (?:más|mais)(?: \S+)?"
    r"|(?:carica|mostra) (?:altri|altro|di più)(?: prodotti)?|meer (?:laden|tonen)|(?:toon|laad) meer"
    r"|(?:pokaż|załaduj) więcej|visa (?:fler|mer)|(?:показать|загрузить) ещ[её]"
    r"|(?:加载|查看|显示|載入)更多|もっと見る|さらに表示|더 ?보기"
)
NEXT_LABEL = (
    r"next(?: page)?|go to next page|nächste(?: seite)?|weiter|(?:page )?suivante?|(?:página )?siguiente|próxima"
    r"|successiva|volgende|następna|nästa|следующая|下一[页頁]|次へ|次のページ|다음"
)
BUTTONS = "button, [role=button], [onclick], input[type=button], a:not([href]), a[href^='#'], a[href^='javascript:']"
