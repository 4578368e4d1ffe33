//go:build bench

package bench

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"sync"
)

// language is a way of writing. Its words are invented, but as in real text a
// few letters and words are common and most are rare, so it compresses alike.
type language struct {
	code  string
	share int // of feeds, in hundredths
	// legacy is the charset of its older sites.
	legacy string
	// A syllable is a consonant and a vowel. The commonest come first.
	consonants, vowels string
}

const latin = "tnsrhldcmfpgwybvk"

var languages = []language{
	{"en", 38, "windows-1252", latin, "eaoiu"},
	{"de", 6, "iso-8859-1", "nsrtdhlcgmbwfkzpß", "eiauoüäö"},
	{"fr", 5, "iso-8859-15", "sntrldcmpvqfbgç", "eaiuoéèàê"},
	{"es", 5, "iso-8859-1", "srnldctmpbgvyqñ", "eaoiuóíáé"},
	{"pt", 3, "windows-1252", "srdnmtclpvgqbç", "aeoiuãáéõ"},
	{"it", 2, "iso-8859-1", "nlrtscdpmvghfb", "eaiouàè"},
	{"nl", 1, "windows-1252", "ntrdslgvhkmbpwjz", "eaiouë"},
	{"sv", 1, "iso-8859-1", "nrtsldmkgvhfpb", "eaioäuåö"},
	{"pl", 2, "iso-8859-2", "nzwsrctkdpmłjlżść", "aioeyuęąó"},
	{"cs", 1, "windows-1250", "ntvslkrdpmzřčšž", "oeaiíuáěý"},
	{"hu", 1, "iso-8859-2", "tlnskzrmgbvdh", "eaoiáéöőü"},
	{"tr", 2, "iso-8859-9", "nrlkdmytsbşzgçğ", "aeiıuoüö"},
	{"id", 2, "utf-8", "nrkmtsdgplbh", "aeiuo"},
	{"vi", 1, "utf-8", "nhctgmđlvrb", "iaoưuàáạếộờảệ"},
	{"ru", 5, "windows-1251", "нтсрвлкмдпгзбчйхжш", "оеаиуяыю"},
	{"uk", 2, "koi8-u", "нвтрсклдмпзбгчх", "оаиіеуяюєї"},
	{"bg", 1, "windows-1251", "нтрсвлкдпмзгбч", "аоеиъяу"},
	{"el", 1, "iso-8859-7", "τνσρπκμλςγδθχφ", "αοιεηυάίόέω"},
	{"ar", 2, "windows-1256", "لمنرتبةعدفهسقكحج", "ايوأ"},
	{"fa", 1, "utf-8", "ردنهمتبسشکزلگپ", "ایو"},
	{"he", 1, "windows-1255", "למרתבשנדעחכקפס", "יוהא"},
	{"hi", 2, "utf-8", "करनसतहमयलपवदबजग", "ाेिीोुू"},
	{"th", 1, "windows-874", "นรกงมยวดทลตสบคป", "าอัีิะุ"},
	{"ja", 6, "shift_jis", "日本人年大国中会出者時行生事上新発場社分市報ンストルクリ", "のにたいはをとるがしでてなかっれ"},
	{"zh", 6, "gbk", "的一国在人了有中是年和大业不为发会工经上地市要个产这出行作生", "家以成到日民来我部对进多全建他公开们场展时理新方主企资实学报"},
	{"ko", 2, "euc-kr", "이대기지사정한자수시인전국부상일제장", "다는의에을고가하로를은서도리해"},
}

// unspaced are the languages that put no space between words.
const unspaced = "ja zh th"

func newRand(stream int) *rand.Rand {
	seed, _ := strconv.ParseUint(os.Getenv("SEED"), 10, 64)
	return rand.New(rand.NewPCG(seed, uint64(stream)))
}

// vocabulary returns words, each as many times as it is common by Zipf's law.
func (l language) vocabulary(r *rand.Rand) []string {
	letter := func(all []rune) rune { return all[int(math.Pow(r.Float64(), 1.7)*float64(len(all)))] }
	consonants, vowels := []rune(l.consonants), []rune(l.vowels)
	var all []string
	for rank := 1; rank <= 12_000; rank++ {
		syllables := 1 + r.IntN(1+int(1.3*math.Log10(float64(rank))))
		if consonants[0] > '\u3000' { // a character is a syllable or more
			syllables = (syllables + 1) / 2
		}
		var word []rune
		for range syllables {
			word = append(word, letter(consonants), letter(vowels))
			if r.IntN(3) == 0 {
				word = append(word, letter(consonants))
			}
		}
		for range 12_000 / rank {
			all = append(all, string(word))
		}
	}
	return all
}

var vocabularies = sync.OnceValue(func() map[string][]string {
	all := map[string][]string{}
	for i, l := range languages {
		all[l.code] = l.vocabulary(newRand(1e9 + i))
	}
	return all
})

// writer invents the text of one site. $SEED changes all of it.
type writer struct {
	*rand.Rand
	language
	site string
	// topics are the phrases that this site keeps coming back to.
	topics []string
}

func newWriter(site int) *writer {
	w := &writer{Rand: newRand(site), site: fmt.Sprintf("https://site%d.example", site)}
	at := site * 37 % 100
	for _, w.language = range languages {
		at -= w.share
		if at < 0 {
			break
		}
	}
	for range 60 {
		w.topics = append(w.topics, w.word(w.code)+w.space()+w.word(w.code)+w.space()+w.word(w.code))
	}
	return w
}

func (w *writer) word(code string) string {
	words := vocabularies()[code]
	return words[w.IntN(len(words))]
}

func (w *writer) space() string {
	if strings.Contains(unspaced, w.code) {
		return ""
	}
	return " "
}

// text returns a little over size bytes of plain text.
func (w *writer) text(size int) string {
	var b strings.Builder
	space := w.space()
	for b.Len() < size {
		switch n := w.IntN(200); {
		case n < 28:
			b.WriteString(w.topics[w.IntN(len(w.topics))])
		case n < 30:
			b.WriteString(strconv.Itoa(w.IntN(2030)))
		case n < 32:
			b.WriteString("“" + w.word(w.code) + "”")
		case n < 50:
			b.WriteString(w.word(w.code) + ",."[n%2:][:1])
		default:
			b.WriteString(w.word(w.code))
		}
		b.WriteString(space)
	}
	return strings.TrimSpace(b.String())
}

func (w *writer) slug() string {
	return strings.Join([]string{w.word("en"), w.word("en"), w.word("en"), w.word("en"), w.word("en")}, "-")
}

// markup returns a little over size bytes of HTML, as a blog's editor makes it.
func (w *writer) markup(size int) string {
	var b strings.Builder
	for b.Len() < size {
		switch n := w.IntN(20); {
		case size-b.Len() < 500:
			fmt.Fprintf(&b, "<p>%s&#8230;</p>\n", w.text(size-b.Len()))
		case n < 2:
			image := fmt.Sprintf("%s/uploads/2026/%02d/%x", w.site, 1+w.IntN(12), w.Uint64())
			fmt.Fprintf(&b, `<figure class="wp-block-image size-large"><img loading="lazy" width="1024" height="%d" `+
				`src="%s.jpg" alt="%s" srcset="%[2]s-300x200.jpg 300w, %[2]s-768x512.jpg 768w" `+
				`sizes="(max-width: 1024px) 100vw, 1024px" /></figure>`+"\n", 400+w.IntN(400), image, w.text(30))
		case n < 4:
			fmt.Fprintf(&b, `<h2 class="wp-block-heading">%s</h2>`+"\n", w.text(30))
		case n < 5:
			fmt.Fprintf(&b, "<ul>\n<li>%s</li>\n<li><strong>%s</strong> %s</li>\n</ul>\n",
				w.text(70), w.text(15), w.text(60))
		case n < 8:
			fmt.Fprintf(&b, `<p style="text-align: justify;"><span style="font-weight: 400;">%s</span>&nbsp;</p>`+"\n",
				w.text(250))
		case n < 14:
			fmt.Fprintf(&b, `<p>%s <a href="%s/%s/" target="_blank" rel="noopener">%s</a> &amp; <em>%s</em>.</p>`+"\n",
				w.text(170), w.site, w.slug(), w.text(12), w.text(60))
		default:
			fmt.Fprintf(&b, "<p>%s&#8217;%s</p>\n", w.text(200), w.text(150))
		}
	}
	return b.String()
}
